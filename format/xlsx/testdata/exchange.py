"""Check millrace's workbook in a folder with openpyxl and calamine, and have two libraries write theirs."""

import os
import sys
from datetime import date, datetime, time

import openpyxl
import python_calamine
import xlsxwriter

NAMES: list[str] = ["text", "id", "price", "day", "at", "clock", "flag"]
MOMENT: datetime = datetime.fromisoformat("2024-02-29 12:30:45.125")
ROW: list[object] = ["007", 42, 0.1, date(2024, 2, 29), MOMENT, time(23, 59, 59), True]
FORMATS: list[str] = ["@", "00000", "0%", "d-mmm", "m/d/yy h:mm", "h:mm AM/PM", "General"]


def check_ours() -> None:
    want = ["=1+1", "9007199254740993", 12.5, date(2024, 2, 29), MOMENT, time(23, 59, 59), True]
    rows = python_calamine.CalamineWorkbook.from_path("ours.xlsx").get_sheet_by_name("Orders").to_python()
    assert rows == [NAMES, want], rows
    cells = openpyxl.load_workbook("ours.xlsx")["Orders"][2]
    want[3] = datetime.combine(date(2024, 2, 29), time())
    assert [c.value for c in cells] == want, [c.value for c in cells]
    assert [c.data_type for c in cells] == list("ssndddb")


def write_theirs() -> None:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.append(NAMES)
    sheet.append(ROW)
    for cell, code in zip(sheet[2], FORMATS, strict=True):
        cell.number_format = code
    book.save("openpyxl.xlsx")
    with xlsxwriter.Workbook("xlsxwriter.xlsx", {"date_1904": True}) as other:
        page = other.add_worksheet()
        page.write_row(0, 0, NAMES)
        for column, (value, code) in enumerate(zip(ROW, FORMATS, strict=True)):
            page.write(1, column, value, other.add_format({"num_format": code}))


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    check_ours()
    write_theirs()
