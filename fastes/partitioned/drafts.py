# SHIM
from fastes.files.atomic import atomic_folders as drafts_for  # noqa
from fastes.files.atomic import check_output_folders as check_destinations  # noqa
