from shellsplat.cli import main

raise SystemExit(main())
