from . import au as au
from . import plots as plots
from .affect_study.commands.evaluate import evaluate as evaluate
from .affect_study.commands.experiments import compare_clusters as compare_clusters
from .affect_study.commands.experiments import learning_curve as learning_curve
from .affect_study.commands.fit import fit as fit
from .affect_study.commands.predict import predict as predict
from .affect_study.commands.run import run as run
from .affect_study.commands.suggest import suggest as suggest
from .collect.server import collect_study as collect_study
from .demo.study import make_synthetic_study as make_synthetic_study
from .diagnosis import doctor as doctor
from .errors import PadmaError as PadmaError
from .estimators.kmeans import KMeans as KMeans
from .estimators.padma import Padma as Padma
from .extraction.commands import extract as extract
from .extraction.commands import extract_all as extract_all
from .features.describing import sift as sift
from .features.geometry import FEATURE_NAMES as FEATURE_NAMES
from .features.geometry import measure as measure
from .files.labels import read_labels as read_labels
from .files.labels import unit_codes as unit_codes
from .files.track import Track as Track
from .overlays.command import overlay as overlay
from .study.importing import import_dataset as import_dataset
from .units.svm import fit_svms as fit_svms

__version__: str
