from emad.language.judge.ruling import Checked as Checked  # moved
from emad.language.judge.ruling import Verdict as Verdict  # moved
