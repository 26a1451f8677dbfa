"""The configs of tiny checkpoints, key by key, for make_family_goldens.py.

A key that is left out here is left out on purpose, so that the family's default is tested. Windows,
caps and original contexts are small enough to matter within 40 tokens.
"""

Config = dict[str, object]

FULL, SLIDING = "full_attention", "sliding_attention"


def sized(model_type: str, layers: int = 2, **keys: object) -> Config:
    return {
        "model_type": model_type,
        "num_hidden_layers": layers,
        "hidden_size": 32,
        "intermediate_size": 24,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "pad_token_id": None,
        "bos_token_id": 1,
        "eos_token_id": 2,
        **keys,
    }


def llamas() -> dict[str, Config]:
    yarn = {"rope_type": "yarn", "rope_theta": 100.0, "original_max_position_embeddings": 48}
    return {
        "llama-own-head": sized("llama", 1, tie_word_embeddings=True),
        # The object's theta wins over the top's, and the top's original context over the object's.
        "llama-rope-twice": sized(
            "llama",
            1,
            head_dim=16,
            rope_theta=70.0,
            original_max_position_embeddings=20,
            rope_parameters={**yarn, "factor": 4.0, "attention_factor": 1.25},
        ),
        # rope_scaling replaces rope_parameters whole, so the theta is the top's.
        "llama-rope-thrice": sized(
            "llama",
            1,
            rope_theta=70.0,
            rope_parameters={"rope_type": "default", "rope_theta": 900.0},
            rope_scaling={"type": "linear", "factor": 2.0},
        ),
        "llama-yarn": sized(
            "llama",
            1,
            head_dim=16,
            rope_parameters={
                **yarn,
                "factor": 3.0,
                "beta_fast": 4.0,
                "beta_slow": 0.5,
                "truncate": False,
                "mscale": 1.5,
                "mscale_all_dim": 0.7,
            },
        ),
    }


def windowed() -> dict[str, Config]:
    yarn = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 16}
    return {
        "qwen2-window": sized(
            "qwen2", use_sliding_window=True, sliding_window=9, max_window_layers=1
        ),
        "qwen3": sized("qwen3", head_dim=16, sliding_window=9, tie_word_embeddings=True),
        "qwen3-yarn": sized(
            "qwen3",
            head_dim=16,
            attention_bias=True,
            rope_theta=500.0,
            rope_scaling=yarn,
            use_sliding_window=True,
            sliding_window=7,
            layer_types=[SLIDING, FULL],
        ),
        "mistral": sized("mistral", sliding_window=12),
        "mistral-mixed": sized(
            "mistral", head_dim=8, sliding_window=5, layer_types=[FULL, SLIDING]
        ),
    }


def gemmas() -> dict[str, Config]:
    gemma = {"head_dim": 16, "query_pre_attn_scalar": 12, "sliding_window": 10}
    return {
        "gemma2": sized(
            "gemma2", 3, **gemma, attn_logit_softcapping=2.5, final_logit_softcapping=6.0
        ),
        "gemma2-defaults": sized("gemma2", 1, head_dim=8),
        "gemma3": sized(
            "gemma3_text",
            3,
            **gemma,
            sliding_window_pattern=3,
            rope_local_base_freq=50.0,
            rope_scaling={"rope_type": "linear", "factor": 8.0},
        ),
        "gemma3-by-kind": sized(
            "gemma3_text",
            2,
            **gemma,
            layer_types=[FULL, SLIDING],
            final_logit_softcapping=5.0,
            rope_parameters={
                FULL: {"rope_type": "default", "rope_theta": 300.0},
                SLIDING: {"rope_type": "linear", "factor": 2.0},
            },
        ),
    }


def partly_turned() -> dict[str, Config]:
    long_rope = {"type": "longrope", "short_factor": [1, 1.1, 1.3], "long_factor": [1.2, 2.5, 6]}
    return {
        "phi3": sized("phi3", sliding_window=15),
        "phi3-longrope": sized(
            "phi3",
            partial_rotary_factor=0.75,
            original_max_position_embeddings=24,
            rope_theta=200.0,
            rope_scaling=long_rope,
            tie_word_embeddings=True,
        ),
        "gpt-neox": sized("gpt_neox", num_attention_heads=2, rotary_emb_base=300),
        "gpt-neox-serial": sized(
            "gpt_neox",
            use_parallel_residual=False,
            attention_bias=False,
            hidden_act="gelu_fast",
            rotary_pct=0.25,
            rope_parameters={"rope_type": "default", "partial_rotary_factor": 0.5},
        ),
    }


def family_configs() -> dict[str, Config]:
    return llamas() | windowed() | gemmas() | partly_turned()
