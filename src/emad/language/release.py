from emad.language.gate import release as release  # moved
