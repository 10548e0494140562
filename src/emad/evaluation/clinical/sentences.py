from emad.evaluation.clinical.labelled_letters import read_cases as read_cases  # moved
from emad.evaluation.clinical.letter_check import Trial as Trial  # moved
from emad.evaluation.ranking import bm25_ranking as bm25_ranking  # moved
from emad.evaluation.ranking import chance_scores as chance_scores  # moved
from emad.evaluation.ranking import ranking_scores as ranking_scores  # moved
