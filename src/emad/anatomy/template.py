from emad.anatomy.registration import template_path as template_path  # moved
from emad.anatomy.registration import tissue_template as tissue_template  # moved
