from emad.evaluation.paper.evaluate import across_seeds as across_seeds  # moved
