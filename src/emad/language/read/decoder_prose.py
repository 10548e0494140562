from emad.language.read.free.reader import read_prose as read_prose  # moved
