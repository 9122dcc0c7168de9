"""The guided capture of a lab scene: single shots, each checked before it is kept."""
