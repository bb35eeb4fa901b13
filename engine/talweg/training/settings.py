"""How a network is trained."""

from typing import Literal

from pydantic import Field, field_validator

from talweg.training.optimizers import OPTIMIZERS, Perceptron
from talweg.values import Value, choices

RETUNABLE = ("learning_rate", "weight_decay")
"""Settings that may change in mid-run. Each change is marked in the history."""

LIMITS = ("epochs", "early_stopping", "patience", "patience_share")
"""Settings that only decide when a run stops, and so may change at any time."""

USUAL_DECAY = 0.003
"""The most that λ / N is by default."""

_SEED_STRIDE = 7919  # so that ensembles of neighboring seeds share no member
_ALWAYS = {"optimizer", "epochs", "early_stopping", "balance_classes", "seed"}


class TrainingSettings(Value):
    """The settings of training. None stands for a value chosen from the size of the data."""

    optimizer: str = Field(
        default="adam",
        title="Optimizer",
        description="The rule that turns gradients into steps.",
        json_schema_extra=choices({name: kind.title for name, kind in OPTIMIZERS.items()}),
    )
    learning_rate: float | None = Field(
        default=None,
        gt=0,
        le=1e6,
        title="Learning rate",
        description="The size of each step, η. You can change it during a run.",
    )
    momentum: float = Field(
        default=0.9,
        ge=0,
        le=0.999,
        title="Momentum",
        description="The share of each step that carries over into the next. 0 is plain descent.",
    )
    beta2: float = Field(
        default=0.999,
        ge=0,
        le=0.99999,
        title="Adam's β₂",
        description="How slowly Adam forgets the sizes of earlier gradients.",
    )
    rate_growth: float = Field(
        default=1.1,
        ge=1,
        le=2,
        title="Grow by",
        description="α: the rate is multiplied by this after a step that lowers the error.",
    )
    rate_shrink: float = Field(
        default=0.8,
        gt=0,
        lt=1,
        title="Shrink by",
        description="β: the rate is multiplied by this after a step that is rejected.",
    )
    weight_decay: float = Field(
        default=0,
        ge=0,
        le=1e9,
        title="Weight decay",
        description="λ: adds (λ / N) Σ w² to the error, against overfitting. "
        "You can change it during a run.",
    )
    l1_penalty: float = Field(
        default=0,
        ge=0,
        le=1e9,
        title="L1 penalty",
        description="λ₁: adds (λ₁ / N) Σ |w| to the error, which pulls useless weights to zero.",
    )
    decay_biases: bool = Field(
        default=False, title="Decay biases too", description="Counts the biases in Σ w² and Σ |w|."
    )
    decoupled_decay: float = Field(
        default=0,
        ge=0,
        le=10,
        title="Decoupled decay",
        description="Shrinks the weights by this times the learning rate at each step, apart "
        "from the gradient, as AdamW does.",
    )
    clip_norm: float = Field(
        default=0,
        ge=0,
        le=1e9,
        title="Gradient clipping",
        description="Shortens any gradient that is longer than this, such as 1, so that one that "
        "explodes cannot wreck the weights. 0 is off.",
    )
    averaging: float = Field(
        default=0,
        ge=0,
        le=0.99999,
        title="Weight averaging",
        description="Predicts with a moving average of the weights, which is less noisy. This is "
        "the average's decay for each step, such as 0.99. 0 is off.",
    )
    label_smoothing: float = Field(
        default=0,
        ge=0,
        le=0.9,
        title="Label smoothing",
        description="Softens each training label by spreading this share of its probability over "
        "all classes, against overconfidence.",
    )
    members: int = Field(
        default=1,
        ge=1,
        le=100,
        title="Members",
        description="Trains this many copies of the network, and averages their answers.",
    )
    folds: bool = Field(
        default=True,
        title="Cross-validate",
        description="Pools the training and validation rows, and gives each member its own fold "
        "of them to validate on.",
    )
    early_stopping: bool = Field(
        default=True,
        title="Early stopping",
        description="Keep the weights with the least validation error, and stop when it has "
        "not improved for a while.",
    )
    patience: int | None = Field(
        default=None,
        ge=1,
        le=10**9,
        title="Patience",
        description="How many epochs to wait for a better validation error.",
    )
    patience_share: float = Field(
        default=0,
        ge=0,
        le=10,
        title="Extra patience",
        description="Adds to the patience this share of the epochs that it took to reach the best "
        "validation error.",
    )
    epochs: int | None = Field(
        default=None,
        ge=0,
        le=10**9,
        title="Epoch limit",
        description="The most passes over the training rows.",
    )
    batches: Literal["mini", "all", "one"] = Field(
        default="mini",
        title="Each step uses",
        description="How many rows go into the gradient of one step.",
        json_schema_extra=choices({"mini": "A mini-batch", "all": "All rows", "one": "One row"}),
    )
    batch_size: int | None = Field(
        default=None, ge=1, le=10**9, title="Batch size", description="The rows in a mini-batch."
    )
    batch_growth: float = Field(
        default=1,
        ge=1,
        le=10,
        title="Batch growth",
        description="The batch size is multiplied by this after every epoch.",
    )
    schedule: Literal["constant", "step", "cosine", "one_cycle"] = Field(
        default="constant",
        title="Schedule",
        description="How the learning rate falls. Cosine reaches zero at the epoch limit. So does "
        "one cycle, which first rises for a quarter of the way.",
        json_schema_extra=choices(
            {"constant": "Constant", "step": "Steps", "cosine": "Cosine", "one_cycle": "One cycle"}
        ),
    )
    warm_up: int = Field(
        default=0,
        ge=0,
        le=10**9,
        title="Warm-up",
        description="The steps over which the learning rate rises from zero.",
    )
    step_every: int = Field(
        default=50, ge=1, le=10**9, title="Drop every", description="The epochs between drops."
    )
    step_factor: float = Field(
        default=0.5,
        gt=0,
        le=1,
        title="Drop to",
        description="The rate is multiplied by this at each drop.",
    )
    balance_classes: bool = Field(
        default=False,
        title="Balance classes",
        description="Weights the rows so that a rare class counts as much as a common one.",
    )
    seed: int = Field(
        default=0,
        ge=0,
        lt=2**31,
        title="Seed",
        description="Sets the initial weights, the shuffling and dropout.",
    )

    @field_validator("optimizer")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in OPTIMIZERS:
            raise ValueError(f"Choose one of: {', '.join(OPTIMIZERS)}")
        return name

    @property
    def needs_gradient(self) -> bool:
        """Whether the optimizer needs activations that have a slope."""
        return not issubclass(OPTIMIZERS[self.optimizer], Perceptron)

    @property
    def count(self) -> int:
        """How many members it trains. Only optimizers that step after each batch have several."""
        return self.members if self.applies("members") else 1

    def of_member(self, index: int) -> "TrainingSettings":
        """The settings of one member, as a run of its own with its own seed."""
        return self.replace(members=1, seed=(self.seed + _SEED_STRIDE * index) % 2**31)

    def applies(self, field: str) -> bool:
        match field:
            case "patience" | "patience_share":
                return self.early_stopping
            case "folds":
                return self.count > 1
            case "l1_penalty":
                return self.applies("weight_decay")
            case "decay_biases":
                return self.applies("weight_decay") and self.weight_decay + self.l1_penalty > 0
            case "batch_size" | "batch_growth":
                return self.applies("batches") and self.batches == "mini"
            case "step_every" | "step_factor":
                return self.applies("schedule") and self.schedule == "step"
        return field in _ALWAYS or field in OPTIMIZERS[self.optimizer].uses

    @property
    def plain(self) -> "TrainingSettings":
        """Plain training from the same seed: Adam, with nothing added."""
        return TrainingSettings(seed=self.seed)

    @property
    def unusual(self) -> list[str]:
        """The fields that have an effect, and differ from those of plain training."""
        return [name for name in self.differences(self.plain) if self.applies(name)]

    def differences(self, other: "TrainingSettings") -> list[str]:
        """The fields that differ and have an effect."""
        return [
            name
            for name in TrainingSettings.model_fields
            if getattr(self, name) != getattr(other, name)
            and (self.applies(name) or other.applies(name))
        ]
