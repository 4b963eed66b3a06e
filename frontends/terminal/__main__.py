"""What `fleet watch` becomes. Its arguments are the folder, the data directory, the config directory and the run."""

import sys

from .link import Link


def main() -> int:
    try:
        from .app import WatchApp
    except KeyboardInterrupt:
        return 130
    cwd, data_dir, config_dir, run = sys.argv[1:]
    app = WatchApp(Link(cwd, data_dir, config_dir or None), run or None)
    app.run()
    return app.return_code or 0


if __name__ == "__main__":
    sys.exit(main())
