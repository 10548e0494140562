from emad.model.sea_head import Segmenter as Segmenter  # moved
