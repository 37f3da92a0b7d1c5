def overlay() -> None:
    pass
