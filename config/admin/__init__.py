from config.admin import staff, tokens

__all__ = ["staff", "tokens"]
