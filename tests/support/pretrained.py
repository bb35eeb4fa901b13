"""Tiny pretrained models with random weights, a stand-in for their Hub, and data for them."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import resources

import numpy as np
import pandas as pd
from PIL import Image
from safetensors.numpy import save
from tokenizers import Tokenizer, normalizers, pre_tokenizers, processors
from tokenizers.models import WordPiece

from talweg.pretrained import frozen_pass, models
from tests.support.mirror import use_hub

UNITS, HIDDEN, BLOCKS = 16, 32, 4
PHOTOS, ENGLISH = models.FOR_PHOTOS.name, models.FOR_ENGLISH.name
GOOD = "great superb lovely wonderful delightful".split()
BAD = "awful dreadful broken useless horrible".split()
_FILLERS = "the item was it and quite this box came today order color size really for my".split()


def _layers(random, sizes):
    """Tensors for layers of (outputs, inputs), or of (units,) for a layer norm."""
    tensors = {}
    for name, shape in sizes.items():
        is_norm = len(shape) == 1
        spread = 0.1 if is_norm else np.prod(shape[1:]) ** -0.5
        tensors[f"{name}.weight"] = is_norm + random.normal(0, spread, shape)
        tensors[f"{name}.bias"] = random.normal(0, 0.1, shape[0])
    return tensors


def _files(config, tensors, **more):
    shared = {"hidden_size": UNITS, "num_hidden_layers": BLOCKS, "num_attention_heads": 2}
    weights = save({name: np.asarray(x, np.float32) for name, x in tensors.items()})
    text = json.dumps(shared | {"hidden_act": "gelu"} | config)
    return {"config.json": text.encode(), "model.safetensors": weights, **more}


@cache
def photo_files():
    random, square, norm = np.random.default_rng(0), (UNITS, UNITS), (UNITS,)
    sizes = {"embeddings.patch_embeddings.projection": (UNITS, 3, 4, 4), "layernorm": norm}
    tensors = {
        "embeddings.cls_token": random.normal(size=(1, 1, UNITS)),
        "embeddings.mask_token": np.zeros((1, UNITS)),
        "embeddings.position_embeddings": random.normal(0, 0.3, (1, 1 + 20 * 20, UNITS)),
    }
    for start in (f"encoder.layer.{block}" for block in range(BLOCKS)):
        names = "attention.query", "attention.key", "attention.value", "output.dense"
        sizes |= {f"{start}.attention.{name}": square for name in names}
        sizes |= {f"{start}.mlp.fc1": (HIDDEN, UNITS), f"{start}.mlp.fc2": (UNITS, HIDDEN)}
        sizes |= {f"{start}.norm{n}": norm for n in (1, 2)}
        tensors |= {
            f"{start}.layer_scale{n}.lambda1": random.uniform(0.5, 1, UNITS) for n in (1, 2)
        }
    config = {"model_type": "dinov2", "mlp_ratio": 2, "patch_size": 4, "image_size": 80}
    return _files(config | {"layer_norm_eps": 1e-6}, tensors | _layers(random, sizes))


@cache
def text_files():
    """Its embeddings of the words for good all lie together, and so do those for bad."""
    topics = (resources.files("talweg_resources") / "datasets/topics.csv").read_text("utf-8")
    words = {*_FILLERS, *re.findall(r"[a-z]+", topics.lower())} - {*GOOD, *BAD}
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *GOOD, *BAD, *sorted(words)]
    tokenizer = Tokenizer(WordPiece({name: n for n, name in enumerate(names)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    random, sizes = np.random.default_rng(1), {"embeddings.LayerNorm": (UNITS,)}
    table = random.normal(0, 0.1, (len(names), UNITS))
    table[4:14] += np.repeat(random.normal(0, 3, (2, UNITS)), 5, 0)
    tensors = {
        "embeddings.word_embeddings.weight": table,
        "embeddings.position_embeddings.weight": random.normal(0, 0.3, UNITS)
        + random.normal(0, 0.03, (128, UNITS)),
        "embeddings.token_type_embeddings.weight": random.normal(0, 0.1, (2, UNITS)),
    }
    for start in (f"encoder.layer.{block}" for block in range(BLOCKS)):
        maps = "self.query", "self.key", "self.value", "output.dense"
        sizes |= {f"{start}.attention.{name}": (UNITS, UNITS) for name in maps}
        sizes |= {f"{start}.intermediate.dense": (HIDDEN, UNITS)}
        sizes |= {f"{start}.output.dense": (UNITS, HIDDEN)}
        sizes |= {f"{start}.{name}output.LayerNorm": (UNITS,) for name in ("", "attention.")}
    config = {"model_type": "bert", "intermediate_size": HIDDEN, "layer_norm_eps": 1e-12}
    config |= {"vocab_size": len(names), "max_position_embeddings": 128}
    more = {"tokenizer.json": tokenizer.to_str().encode()}
    return _files(config, tensors | _layers(random, sizes), **more)


def model_folder(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


class Hub(HTTPServer):
    """Serves the tiny models under the usual models' names, and notes all that it is sent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.models, self.requests = {PHOTOS: dict(photo_files()), ENGLISH: dict(text_files())}, []


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, dict(self.headers)))
        name, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = rest.partition("/")
        if (content := self.server.models.get(name, {}).get(file)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40 if revision == "main" else revision)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@contextmanager
def serving_models(monkeypatch, folder):
    frozen_pass.frozen_pass.cache_clear()
    with Hub() as hub:
        for name, files in hub.models.items():
            own = (files.get(file) for file in (models.WEIGHTS, models.TOKENIZER))
            sums = tuple(hashlib.sha256(content).hexdigest() for content in own if content)
            monkeypatch.setitem(models.KNOWN, name, models.KNOWN[name]._replace(checksums=sums))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        use_hub(monkeypatch, folder / "hub", f"http://127.0.0.1:{hub.server_port}")
        thread = threading.Thread(target=hub.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield hub
        finally:
            hub.shutdown()
            thread.join()


def photo(random, color, size=(72, 96)):
    """A noisy gray photo whose upper left quarter has a color."""
    pixels = random.normal(128, 12, (size[1], size[0], 3))
    pixels[: size[1] // 2, : size[0] // 2] = color + random.normal(0, 12, 3)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


COLORS = {"red": (220, 40, 40), "green": (40, 200, 60), "blue": (40, 60, 220)}


def photo_folder(folder, each=12):
    random = np.random.default_rng(0)
    for name, color in COLORS.items():
        (folder / name).mkdir(parents=True)
        for number in range(each):
            photo(random, color).save(folder / name / f"{number:02}.png")
    return folder


def reviews(rows=300, seed=0):
    """Reviews that say good or bad in one word, beside a price that says nothing."""
    random = np.random.default_rng(seed)
    is_good, texts = random.random(rows) < 0.5, []
    for good in is_good:
        words = [
            *random.choice(_FILLERS, random.integers(4, 9)),
            random.choice(GOOD if good else BAD),
        ]
        texts.append(" ".join(random.permutation(words)))
    price = random.normal(50, 10, rows).round(2)
    return pd.DataFrame({"review": texts, "price": price, "mood": np.where(is_good, "good", "bad")})
