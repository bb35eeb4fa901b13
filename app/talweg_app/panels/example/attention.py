"""A photo beside what each head of attention makes of it."""

from talweg.analysis.media.attention import PhotoAttention
from talweg_app.widgets.gallery import PictureGrid
from talweg_app.widgets.images import photo_of, spotlight_on


class HeadPictures(PictureGrid):
    def __init__(self) -> None:
        tip = "Each head's attention from the class token to the patches. Brighter is more."
        super().__init__("Heads", tip)

    def show_attention(self, seen: PhotoAttention) -> None:
        lit = [spotlight_on(seen.picture, head) for head in seen.heads]
        titles = ["The photo", *(f"Head {number}" for number in range(1, len(lit) + 1))]
        self.show_images([photo_of(seen.picture), *lit], titles=titles)
