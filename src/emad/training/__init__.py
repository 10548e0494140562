"""One loop; a stage is a loss and a list of trainable parts."""

from emad.core.extras import require_train_extra

require_train_extra("Training or evaluation")
