"""Invented downloads in the layouts that the studies document, and helpers that write and import them."""

import textwrap

import emad

ADNIMERGE = """
    RID,PTID,VISCODE,EXAMDATE,DX_bl,DX,AGE,Years_bl,PTGENDER,PTEDUCAT,APOE4,ABETA,TAU,PTAU,MMSE,CDRSB,ADAS13
    12,011_S_0012,bl,2010-03-15,LMCI,MCI,71.2,0,Female,16,1,>1700,240.5,<8,27,1.5,18.33
    12,011_S_0012,m12,2011-03-25,LMCI,MCI to Dementia,71.2,1.0267,Female,16,1,,,,22,4.5,-4
    34,022_S_0034,bl,2010-05-02,AD,,80,0,Male,12,0,641.2,300,31.5,20,5,30
"""
AIBL = {
    "aibl_pdxconv_01-Jun-2018.csv": "RID,VISCODE,DXCURREN\n12,bl,3\n12,m18,7\n13,bl,-4",
    "aibl_mmse_01-Jun-2018.csv": "RID,VISCODE,EXAMDATE,MMSCORE\n12,bl,01/02/2008,21\n12,m18,07/03/2009,-4\n13,bl,-4,-4",
    "aibl_cdr_01-Jun-2018.csv": "RID,VISCODE,EXAMDATE,CDGLOBAL\n12,bl,01/02/2008,1\n12,m18,07/03/2009,2",
    "aibl_ptdemog_01-Jun-2018.csv": "RID,VISCODE,PTGENDER,PTDOB\n12,bl,1,/1935\n14,bl,2,/1940",
    "aibl_apoeres_01-Jun-2018.csv": "RID,VISCODE,APGEN1,APGEN2\n12,bl,4,2",
}
VOLUMES_MM3 = {
    f"{side}-{name}": size + 100 * (side == "Right")
    for name, size in {"Hippocampus": 3500, "Amygdala": 1400, "Inf-Lat-Vent": 500, "Lateral-Ventricle": 15000}.items()
    for side in ("Left", "Right")
}


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def imported(tmp_path, study, files, **options):
    """The records by visit id, and each line of what was left out."""
    studies = {study: written(tmp_path / "download", files)}
    result = emad.import_cohort(studies, out=tmp_path / "cohort.jsonl", **{"measure": False} | options)
    lines = [f"{each.what} {each.person} {each.place}: {each.reason}" for each in result.dropped]
    return {record.visit.id: record for record in result.records}, "\n".join(lines)


def values(record):
    visit = record.visit.model_dump(mode="json", exclude_defaults=True, exclude={"id", "origins"})
    return visit | ({"label": record.label} if record.label else {})


def aseg_stats(etiv=1_500_000):
    rows = [f"{index} 0 1 {size} {name}" for index, (name, size) in enumerate(VOLUMES_MM3.items(), 1)]
    return "\n".join(
        [
            "# Measure BrainSegNotVent, BrainSegVolNotVent, Brain Segmentation Volume, no ventricles, 1100000, mm^3",
            f"# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated Total Intracranial Volume, {etiv}, mm^3",
            "# ColHeaders  Index SegId NVoxels Volume_mm3 StructName",
            *rows,
        ]
    )
