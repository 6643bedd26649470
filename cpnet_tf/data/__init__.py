"""File readers, data set layouts, augmentation and the input pipeline."""
