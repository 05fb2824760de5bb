"""The Learn page's synthetic worlds and their numbers. Not a public interface."""
