from logitlab.cli.main import main

raise SystemExit(main())
