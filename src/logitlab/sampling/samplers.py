from logitlab.sampling.penalties import Bias

__all__ = ["Bias"]
