"""Small wheels, and what must hold for their RECORD."""

import base64
import csv
import hashlib
import io
import zipfile

RECORD = "k-1.0.dist-info/RECORD"


def record_row(name, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return [name, f"sha256={digest}", str(len(data))]


def wheel(members, name="k-1.0-py3-none-any.whl", listed=None, time=(2020, 2, 3, 4, 5, 6)):
    members = {
        "k-1.0.dist-info/METADATA": b"Metadata-Version: 2.1\nName: k\nVersion: 1.0\n",
        "k-1.0.dist-info/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
        **members,
    }
    record = io.StringIO()
    rows = [record_row(*item) for item in members.items() if listed is None or item[0] in listed]
    csv.writer(record).writerows([*rows, [RECORD, "", ""]])
    with zipfile.ZipFile(name, "w") as archive:
        for index, (member, data) in enumerate([*members.items(), (RECORD, record.getvalue())]):
            info = zipfile.ZipInfo(member, time)
            info.external_attr = (0o100755 if ".so" in member else 0o100644) << 16
            info.compress_type = zipfile.ZIP_STORED if index == 1 else zipfile.ZIP_DEFLATED
            archive.writestr(info, data, compresslevel=1)
    return name


def assert_record_is_right(archive):
    assert archive.testzip() is None
    rows = list(csv.reader(io.StringIO(archive.read(RECORD).decode())))
    names = [name for name in archive.namelist() if name != RECORD]
    rows.remove([RECORD, "", ""])
    assert rows == [record_row(name, archive.read(name)) for name in names]
