from rankwise.cli.messages import as_flags
from rankwise.cli.output import check_outputs, write_output
from rankwise.cli.parser import build_parser


def test_only_options_are_rewritten_as_flags():
    explain = build_parser().parse_args(["explain", "rows.csv"]).parser
    message = "Cannot read a`b`.csv. It's '`c`', \"O'Neil `d`\". Give `top=3` or `model=\"svm\"`."
    assert (
        as_flags(message, explain) == message.partition("Give")[0] + "Give --top 3 or --model svm."
    )


def test_a_report_that_is_named_as_a_pdf_gets_a_note(tmp_path, capsys):
    check_outputs([], report=tmp_path / "report.html")
    assert not capsys.readouterr().err
    check_outputs([], report=tmp_path / "report.PDF")
    assert "will be a web page" in capsys.readouterr().err


def test_a_name_that_promises_compression_gets_a_note(tmp_path, capsys):
    write_output("a,b\n", tmp_path / "o.csv.GZ")
    assert (tmp_path / "o.csv.GZ").read_text() == "a,b\n"
    assert "not compressed" in capsys.readouterr().err
