import threading
from queue import Empty

from kombu import Connection


def test_a_reader_never_sees_half_a_message_while_two_publishers_write(tmp_path):
    options = {"data_folder_in": str(tmp_path / "new"), "data_folder_out": str(tmp_path / "new")}

    def channel():
        return Connection(transport="config.broker:Transport", transport_options=options).channel()

    def publish(name):
        writer = channel()
        for number in range(100):
            writer._put("celery", {"id": f"{name}{number}", "padding": "x" * 50_000})

    reader, seen = channel(), []
    publishers = [threading.Thread(target=publish, args=[name]) for name in "ab"]
    for publisher in publishers:
        publisher.start()
    while True:
        writing = any(publisher.is_alive() for publisher in publishers)
        try:
            seen.append(reader._get("celery")["id"])
        except Empty:
            if not writing:
                break
    assert len(seen) == len(set(seen)) == 200
