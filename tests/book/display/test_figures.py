import base64
import io

from matplotlib.image import imread

from thesisbook.display import figures


def test_a_label_beside_an_axes_of_fixed_aspect_is_not_cut_off(monkeypatch):
    shown = []
    monkeypatch.setattr(figures, "display", lambda data, **_: shown.append(data))
    figure, ax = figures.new_figure(width=2, height=2)
    figure.set_layout_engine("none")
    ax.set_aspect("equal")
    ax.text(1, 0.5, "W" * 20)
    figures.show_figure(figure, "A square. It has a long label.", "A square.")
    picture = imread(io.BytesIO(base64.b64decode(shown[0]["image/png"])))
    assert picture.min() == 0 and (picture[:, [0, -1]] == 1).all()
