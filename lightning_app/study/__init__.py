"""The whole sibling experiment, stage by stage."""
