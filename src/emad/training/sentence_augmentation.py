from emad.training.gtx_distill_letters import Annotated as Annotated  # moved
