"""The breast cancer data of chapter 7, from The Cancer Genome Atlas, downloaded on first use."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thesislib._parameters import check_choice
from thesislib.datasets.downloads import fetch
from thesislib.datasets.uci import Dataset

SUBTYPES = ("Luminal A", "Luminal B", "Triple negative", "HER2 overexpressing")
_MARKERS = ["er_status_by_ihc", "pr_status_by_ihc", "her2_status_by_ihc"]


def subtype(er: Any, pr: Any, her2: Any) -> Any:
    """Table 7.1: a position in ``SUBTYPES``, from whether each of three markers is positive."""
    return 2 * np.logical_not(np.logical_or(er, pr)) + her2


def _labels(path: Path) -> pd.Series:
    clinic = pd.read_csv(
        path, sep="\t", skiprows=[1, 2], dtype=str, index_col="bcr_patient_barcode"
    )
    known = clinic[_MARKERS].isin(["Positive", "Negative"]).all(axis=1)
    positive = clinic.loc[known, _MARKERS] == "Positive"
    return pd.Series(subtype(*positive.to_numpy().T), positive.index)


def _read_r(path: Path) -> Any:
    import rdata

    (content,) = rdata.read_rda(path).values()
    return content


def _proteins(files: dict[str, Path]) -> pd.DataFrame:
    table = _read_r(files["BRCA.RPPA.20160128.rda"]).set_index("bcr_patient_barcode")
    tumours = table[table.index.str[13:15] == "01"]
    return tumours.set_axis(tumours.index.str[:12]).dropna(axis=1)


def _genes(files: dict[str, Path], all_arrays: bool) -> pd.DataFrame:
    tumours, normal = (
        _read_r(files[f"brcaExample{tissue}Expression.rda"]).to_pandas().T
        for tissue in ("Tumor", "Normal")
    )
    return pd.concat([tumours, normal]) if all_arrays else tumours[~tumours.index.duplicated()]


def load_tcga(domain: str, *, all_arrays: bool = False) -> Dataset:
    """Load the "protein" or "gene" measurements of patients whose subtype is known.

    ``groups`` holds each row's patient. The gene table has one missing value, which stays NaN so
    that it can be imputed from training rows.

    Parameters
    ----------
    domain : {"protein", "gene"}
    all_arrays : bool, default=False
        For "gene", also keep one repeated array and the arrays of normal tissue, under their
        patient's subtype. That gives as many rows as the thesis has.
    """
    check_choice("domain", domain, ("protein", "gene"))
    files = fetch("tcga")
    labels = _labels(files["nationwidechildrens.org_clinical_patient_brca.txt"])
    table = _proteins(files) if domain == "protein" else _genes(files, all_arrays)
    table = table[table.index.isin(labels.index)]
    return Dataset(
        # R's missing value is a signalling NaN, which would make NumPy warn.
        X=np.ascontiguousarray(np.where(table.isna(), np.nan, table), dtype=float),
        y=labels[table.index].to_numpy(np.intp),
        class_names=SUBTYPES,
        feature_names=tuple(map(str, table.columns)),
        groups=table.index.to_numpy(str),
    )
