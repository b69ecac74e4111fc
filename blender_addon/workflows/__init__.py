"""What the operators do, as jobs that scripts can run too: `jobs.complete(workflows.avatars.generate(seed=7))`."""
