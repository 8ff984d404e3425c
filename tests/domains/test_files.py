import os

import pytest

from domains.files import replacing


def test_a_file_is_replaced_through_its_link_and_keeps_its_permissions(tmp_path):
    file, link = tmp_path / "run.json", tmp_path / "latest.json"
    file.write_text("old")
    file.chmod(0o600)
    link.symlink_to(file)
    with replacing(link) as draft:
        draft.write(b"new")
        draft.flush()
        assert file.read_text() == "old"
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


@pytest.mark.parametrize("before", [{}, {"run.json": "old"}])
def test_an_interrupted_write_leaves_the_folder_as_it_was(tmp_path, before):
    def write_half():
        with replacing(tmp_path / "run.json") as draft:
            draft.write(b"half")
            raise KeyboardInterrupt

    for name, text in before.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as stream:
            stream.write(b"all")
        assert (reader.read(), pipe.is_fifo()) == (b"all", True)
