from emad.training.sft import greedy_drafts as greedy_drafts  # moved
