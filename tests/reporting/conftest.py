from tests.shortcuts import rendered_figures, small_chunks, unrendered_figures

__all__ = ["rendered_figures", "small_chunks", "unrendered_figures"]
