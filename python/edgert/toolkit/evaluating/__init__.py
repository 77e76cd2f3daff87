"""A model's answers against labelled data: top-1, mAP and mIoU."""
