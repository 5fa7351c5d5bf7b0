"""What the suites share: starting and stopping Sluis and the software around it."""
