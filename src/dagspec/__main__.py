from dagspec.cli.main import main

raise SystemExit(main())
