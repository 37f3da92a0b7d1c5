"""Dask's command line, kept from looking up a route to any address but this machine's."""


def loopback_only(host, port, family):
    assert host == "127.0.0.1", f"Dask asked for a route to {host}"
    return host


if __name__ == "__main__":
    import distributed.utils

    distributed.utils._get_ip = lambda host, port, family: "127.0.0.1"
    from dask.__main__ import main

    main()
