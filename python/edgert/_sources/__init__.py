"""Where frames come from: images, videos, cameras and pipes."""
