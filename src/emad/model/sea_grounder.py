from emad.model.sea_head import Grounder as Grounder  # moved
