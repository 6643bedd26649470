"""Pure tensor functions.

Shape letters, here and in the layers: B clouds in a batch, n points in a cloud, d input channels,
u output channels, k neighbours or kept points, m agglomerated points.
"""
