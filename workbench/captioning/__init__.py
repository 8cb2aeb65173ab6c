"""SQL to text: captions, the generate-review-refine loop, and caption metrics."""
