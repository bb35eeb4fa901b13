"""Which pretrained models there are, where their files are, and how they get there.

Only `download` uses the network. It sends the model's name, and nothing of the user's.
"""

import json
import os
import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pydantic import Field, ValidationError

from talweg.errors import DataError
from talweg.network.backbone import Backbone
from talweg.platforms import real_path
from talweg.pretrained.transformer import checksum_of
from talweg.progress import Progress, no_progress
from talweg.values import Value
from talweg.wording import quoted

WEIGHTS, TOKENIZER, CONFIG = "model.safetensors", "tokenizer.json", "config.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class KnownModel(NamedTuple):
    """A model that Talweg chooses by itself, at one revision."""

    name: str
    purpose: str
    revision: str
    checksums: tuple[str, ...]  # of its weights, and of any tokenizer
    megabytes: int
    license: str = "Apache 2.0"


FOR_PHOTOS = KnownModel(
    "facebook/dinov2-small",
    "photos",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    ("ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",),
    88,
)
FOR_ENGLISH = KnownModel(
    "sentence-transformers/all-MiniLM-L6-v2",
    "English text",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    (
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    ),
    91,
)
FOR_OTHER_LANGUAGES = KnownModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "text in other languages",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    (
        "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    ),
    480,
)
KNOWN = {model.name: model for model in (FOR_PHOTOS, FOR_ENGLISH, FOR_OTHER_LANGUAGES)}


class WeightsReference(Value):
    """What a project stores in place of a pretrained model's weights."""

    name: str = Field(min_length=1, max_length=1000)  # on the Hub, or a folder's full path
    revision: str = Field(pattern="^([0-9a-f]{40})?$")  # empty for a folder
    checksums: tuple[str, ...] = Field(min_length=1, max_length=2)  # as in `KnownModel`
    backbone: Backbone

    @property
    def title(self) -> str:
        """Its name without the publisher or the path."""
        return PureWindowsPath(self.name).name

    def folder(self) -> Path:
        """The folder of its files, once they have matched their checksums."""
        folder = folder_of(self.name, self.revision)
        if _checksums(folder, self.backbone) != self.checksums:
            raise DataError(
                f"The weights in {folder} are not those that this network was trained with: their "
                "checksum differs. Put the original files back, or train again."
            )
        return folder


class MissingWeights(DataError):
    """A pretrained model's files are not on this computer."""

    def __init__(self, name: str, revision: str = "", fault: str = "") -> None:
        self.name, self.revision = name, revision
        self.fault = fault or f"The pretrained model {name} is not on this computer."
        what = name if revision in ("", _usual_revision(name)) else "NETWORK"
        super().__init__(f"{self.fault} To download it, run: talweg pretrained {what}")


def is_on_hub(name: str) -> bool:
    """Whether a model is named as on the Hub, and not by a folder."""
    return name in KNOWN or bool(_HUB_NAME.fullmatch(name) and not os.path.isdir(name))  # noqa: PTH112


def full_name(text: str) -> str:
    """A model's name as a project stores it, where a folder has its full path."""
    for name in KNOWN:
        if text.casefold() in (name.casefold(), name.partition("/")[2].casefold()):
            return text if text != name and os.path.isdir(text) else name  # noqa: PTH112
    is_kept = text == "auto" or is_on_hub(text)
    return text if is_kept else str(real_path(os.path.expanduser(text)))  # noqa: PTH111


def terms_of(name: str) -> str:
    """A model's size and license, as far as they are known."""
    known = KNOWN.get(name)
    return (
        f"{known.megabytes} MB, {known.license} license"
        if known
        else "its page there has its size and license"
    )


def announcement(name: str) -> str:
    """What is said before a download."""
    return f"Downloading {name} from the Hugging Face Hub ({terms_of(name)})."


def is_at_hand(name: str) -> bool:
    """Whether a model needs no download. This looks for its files, but does not verify them."""
    try:
        folder_of(name)
    except MissingWeights:
        return False
    return True


def folder_of(name: str, revision: str = "") -> Path:
    """The folder that holds a model's files. It never downloads."""
    if not is_on_hub(name):
        # Merely looking at a network share contacts its host, and the name may be from a stranger.
        is_shared = PureWindowsPath(name).drive.startswith("\\")
        if is_shared or not os.path.isfile(Path(name, WEIGHTS)):  # noqa: PTH113
            raise DataError(
                f"There is no pretrained model in {quoted(name)}. Name a model on the Hugging Face "
                f"Hub, such as {FOR_PHOTOS.name}, or a folder on this computer that holds "
                f"{CONFIG} and {WEIGHTS}."
            )
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    revision = revision or _usual_revision(name)
    if isinstance(path := try_to_load_from_cache(name, WEIGHTS, revision=revision or None), str):
        return Path(path).parent  # `download` fetches the weights last
    raise MissingWeights(name, revision)


def reference_to(name: str) -> WeightsReference:
    """Describes a model that is on this computer. A known one must match its checksums."""
    folder = folder_of(name)
    backbone = _backbone_of(folder / CONFIG, name)
    if is_on_hub(name) and not backbone.takes_pictures and not (folder / TOKENIZER).exists():
        raise MissingWeights(name)
    checksums = _checksums(folder, backbone)
    if name in KNOWN and checksums != KNOWN[name].checksums:
        raise MissingWeights(name, fault=f"This computer's copy of {name} is damaged.")
    revision = folder.name if is_on_hub(name) else ""
    return WeightsReference(name=name, revision=revision, checksums=checksums, backbone=backbone)


def download(name: str, progress: Progress = no_progress, revision: str = "") -> None:
    """Fetches a model into the Hugging Face cache. It replaces a known model's damaged file."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Meter(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # which starts no thread

        def __init__(self, **settings: Any) -> None:
            super().__init__(total=settings.get("total"), disable=True)

        def update(self, n: float = 1) -> None:
            self.n += n
            progress(self.n / self.total if self.total and self.total > 20e6 else 0)

    def fetch(file: str, *, again: bool = False) -> Path:
        asked = revision or _usual_revision(name) or None
        settings = {"token": False, "force_download": again, "tqdm_class": Meter}
        try:
            return Path(hf_hub_download(name, file, revision=asked, **settings))
        except Exception as error:  # its HTTP library has errors of its own
            progress()  # which raises again if the cause was that the user canceled
            raise MissingWeights(name, revision, _why_not(name, file, error)) from None

    if not is_on_hub(name):
        raise DataError(
            f"{quoted(name)} is not a model's name on the Hub, as {FOR_PHOTOS.name} is."
        )
    takes_pictures = _backbone_of(fetch(CONFIG), name).takes_pictures
    expected = dict(zip((WEIGHTS, TOKENIZER), KNOWN[name].checksums if name in KNOWN else ()))  # noqa: B905
    for file in (TOKENIZER, WEIGHTS)[takes_pictures:]:
        path = fetch(file)
        if file in expected and expected[file] != _checksum(path):
            path.unlink()  # or the link to the damaged copy would stay
            fetch(file, again=True)
    if not revision:
        reference_to(name)


def _why_not(name: str, file: str, error: Exception) -> str:
    responses = (getattr(each, "response", None) for each in (error, error.__cause__))
    if any(getattr(each, "status_code", None) in (401, 403, 404) for each in responses):
        return f"The Hugging Face Hub has no public model {name} with a file {file}."
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot download {name} ({error.strerror})."
    return f"Cannot download {name}: the Hugging Face Hub is out of reach."


def _usual_revision(name: str) -> str:
    return KNOWN[name].revision if name in KNOWN else ""


def _backbone_of(path: Path, name: str) -> Backbone:
    try:
        config = json.loads(path.read_bytes())
        units = config["hidden_size"]
        is_plain = config["hidden_act"] == "gelu" and not config.get("use_swiglu_ffn")
        if is_plain and config.get("position_embedding_type", "absolute") == "absolute":
            return Backbone(
                family=config["model_type"],
                blocks=config["num_hidden_layers"],
                units=units,
                heads=config["num_attention_heads"],
                hidden=config.get("intermediate_size") or int(units * config["mlp_ratio"]),
                epsilon=config["layer_norm_eps"],
            )
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValidationError, ValueError, LookupError, TypeError):
        pass
    raise DataError(
        f"Talweg cannot run {name}. It runs DINOv2 models for photos and BERT models for text, "
        "with up to 24 blocks of 1,024 units."
    )


def _checksums(folder: Path, backbone: Backbone) -> tuple[str, ...]:
    files = (WEIGHTS,) if backbone.takes_pictures else (WEIGHTS, TOKENIZER)
    return tuple(_checksum(folder / file) for file in files)


def _checksum(path: Path) -> str:
    try:
        facts = path.stat()
        return _checksum_once(path, facts.st_size, facts.st_mtime_ns)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None


@lru_cache(maxsize=16)
def _checksum_once(path: Path, size: int, changed: int) -> str:
    return checksum_of(path)
