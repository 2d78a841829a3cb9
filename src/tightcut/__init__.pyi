# The public names. `lazy_loader` reads this file at run time, and type checkers read it too.

from . import cv as cv
from . import recipes as recipes
from .batch.run import Batch as Batch
from .batch.run import segment_dataset as segment_dataset
from .files.scans import read_scan as read_scan
from .files.scans import write_scan_mask as write_scan_mask
from .files.volume import Scan as Scan
from .flow.domain import SparseDomain as SparseDomain
from .flow.graph import GridGraph as GridGraph
from .flow.pairwise import PairCosts as PairCosts
from .priors.expansion import Labeling as Labeling
from .priors.expansion import minimize_labels as minimize_labels
from .priors.minimize import TightCut as TightCut
from .priors.minimize import minimize_silhouettes as minimize_silhouettes
from .priors.minimize import minimize_tight as minimize_tight
from .priors.relaxation import Relaxation as Relaxation
from .priors.silhouettes import View as View
from .segmentation.check import is_tight as is_tight
from .segmentation.labels import Labels as Labels
from .segmentation.labels import segment_labels as segment_labels
from .segmentation.matting import cutout as cutout
from .segmentation.pipeline import segment as segment
from .segmentation.prompt import Prompt as Prompt
from .segmentation.result import Segmentation as Segmentation
from .segmentation.sam2 import Sam2 as Sam2
from .segmentation.session import Session as Session
from .segmentation.several import segment_boxes as segment_boxes

__version__: str
