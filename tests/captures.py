from logitlab.storage.capture import capture_blocks


def capture_bytes(source):
    return b"".join(capture_blocks(source.name, source.positions, processed=source.processed))
