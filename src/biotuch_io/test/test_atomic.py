import time
from concurrent.futures import ThreadPoolExecutor

from biotuch_io.atomic import sole_writer


def test_writers_take_turns_and_leave_no_lock_behind(tmp_path):
    count = tmp_path / "count"
    count.write_text("0")

    def add_one(_):
        with sole_writer(tmp_path):
            before = int(count.read_text())
            time.sleep(0.001)
            count.write_text(str(before + 1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(200)))
    assert count.read_text() == "200"
    assert list(tmp_path.iterdir()) == [count]
