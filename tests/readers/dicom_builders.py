"""Small DICOM series of one phantom, in several encodings and archives, and the check that a scan is that phantom.

They are written without the reader's own geometry.
"""

import gzip
import tarfile
import zipfile

import gdcm
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from scipy.spatial.transform import Rotation

NAME, PATIENT_ID, BORN = "Quixote^Dulcinea", "MRN778899", "19480317"
SHAPE = (10, 12, 16)  # columns, rows, slices
SPACING = np.array([1.0, 1.25, 2.0])
CENTRE = np.array([3.0, -20.0, 10.0])  # LPS
MARKER = 4000

# The LPS directions of rising column, row and slice.
AXIAL = np.eye(3)
SAGITTAL = np.array([[0, 1, 0], [0, 0, -1], [1, 0, 0]], float)  # its slices run against the normal
CORONAL = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], float)
OBLIQUE = Rotation.from_euler("xyz", [17, -9, 6], degrees=True).as_matrix()

MPRAGE = {"ScanningSequence": ["GR", "IR"], "RepetitionTime": 2300, "EchoTime": 3, "InversionTime": 900}
T2 = {"ScanningSequence": "SE", "RepetitionTime": 3200, "EchoTime": 400, "InversionTime": None}
UNTIMED = dict.fromkeys(MPRAGE)


def phantom(lps):
    """A ramp that differs along each axis, with a bright marker on the patient's left."""
    offset = lps - CENTRE
    return np.where(np.linalg.norm(offset - [3, 0, 0], axis=-1) < 1.9, MARKER, 1500 + offset @ [7, 13, 29])


def series(number=5, axes=AXIAL, shape=SHAPE, spacing=SPACING, **tags):
    """A dataset for each slice. A tag given as None is left out."""
    indices = np.stack(np.indices(shape), axis=-1)
    lps = CENTRE + ((indices - (np.array(shape) - 1) / 2) * spacing) @ axes
    voxels = np.clip(phantom(lps).round(), 0, MARKER).astype(np.uint16)
    common = {
        "SOPClassUID": uid.MRImageStorage,
        "Modality": "MR",
        "ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"],
        "PatientName": NAME,
        "PatientID": PATIENT_ID,
        "PatientBirthDate": BORN,
        "PatientSex": "F",
        "StudyDate": "20240316",
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": f"1.2.3.{number}.1",
        "SeriesNumber": number,
        "SeriesDescription": f"{NAME} {PATIENT_ID}",
        "ImageOrientationPatient": decimals(axes[:2].ravel()),
        "PixelSpacing": decimals([spacing[1], spacing[0]]),
        **MPRAGE,
    }
    slices = []
    for index in range(shape[2]):
        own = {"InstanceNumber": index + 1, "ImagePositionPatient": decimals(lps[0, 0, index])}
        image = dataset(**common | own | tags)
        image.file_meta = FileMetaDataset()
        image.set_pixel_data(voxels[:, :, index].T, "MONOCHROME2", 16)
        slices.append(image)
    return slices


def decimals(values, digits=6):
    return [round(float(value), digits) for value in values]


def dataset(**tags):
    result = Dataset()
    result.update({keyword: value for keyword, value in tags.items() if value is not None})
    return result


def enhanced(slices, geometry_per_frame=False):
    """The same slices as the frames of one file, with their attributes moved into functional groups."""
    first = slices[0]
    kept = ("Modality", "Patient", "Study", "Series")
    image = dataset(**{element.keyword: element.value for element in first if element.keyword.startswith(kept)})
    image.SOPClassUID = uid.EnhancedMRImageStorage
    image.ImageType = ["ORIGINAL", "PRIMARY", "MIXED", "NONE"]
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=first.ImageOrientationPatient)],
        PixelMeasuresSequence=[dataset(PixelSpacing=first.PixelSpacing)],
        MRTimingAndRelatedParametersSequence=[dataset(RepetitionTime=first.RepetitionTime)],
        MRModifierSequence=[dataset(InversionTimes=first.get("InversionTime"))],
    )
    image.SharedFunctionalGroupsSequence = [shared]
    image.PerFrameFunctionalGroupsSequence = [_frame(one) for one in slices]
    if geometry_per_frame:  # as Siemens and Philips scanners write it
        for keyword in ("PlaneOrientationSequence", "PixelMeasuresSequence"):
            element = shared.pop(keyword)
            for frame in image.PerFrameFunctionalGroupsSequence:
                frame.add(element)
    image.file_meta = FileMetaDataset()
    image.set_pixel_data(np.stack([one.pixel_array for one in slices]), "MONOCHROME2", 16)
    return image


def _frame(image):
    rescale = dataset(RescaleSlope=image.get("RescaleSlope"), RescaleIntercept=image.get("RescaleIntercept"))
    return dataset(
        PlanePositionSequence=[dataset(ImagePositionPatient=image.ImagePositionPatient)],
        MREchoSequence=[dataset(EffectiveEchoTime=float(image.EchoTime))],
        MRImageFrameTypeSequence=[dataset(FrameType=image.ImageType)],
        PixelValueTransformationSequence=[rescale],
    )


def write(folder, *all_series):
    """Files named 000, 001 and so on, with no extension."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(image for slices in all_series for image in slices):
        image.save_as(folder / f"{index:03}", enforce_file_format=True)
    return folder


def transcoded(folder, syntax):
    """Rewrite each file in another transfer syntax."""
    for path in folder.iterdir():
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
        reader.SetFileName(str(path))
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(str.__str__(syntax))))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(str(path))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
    return folder


def zipped(folder):
    path = folder.with_suffix(".zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path


def tarred(folder, suffix=".tgz", compression="gz"):
    path = folder.with_suffix(suffix)
    with tarfile.open(path, f"w:{compression}") as archive:
        archive.add(folder, folder.name)
    return path


def gzipped(folder):
    """Each file on its own, as NAME.dcm.gz."""
    for path in list(folder.iterdir()):
        path.with_suffix(".dcm.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    return folder


def assert_is_phantom(scan, shape=SHAPE):
    """Every voxel has the value of its place in the world, and the marker is on the left."""
    volume = scan.volume
    assert scan.sides_known
    assert (volume.voxels.shape, volume.voxels.dtype) == (shape, np.float32)
    ras = np.stack(np.indices(shape), axis=-1) @ volume.affine[:3, :3].T + volume.affine[:3, 3]
    assert np.abs(volume.voxels - phantom(ras * [-1, -1, 1])).max() < 0.51
    assert ras[volume.voxels == MARKER, 0].max() < -CENTRE[0]
