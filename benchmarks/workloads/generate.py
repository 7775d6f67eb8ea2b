"""`generate.py SECONDS` decodes with an eager Llama of random weights, and prints its tokens as JSON."""

import json
import sys
import time

import torch
from train import settle
from transformers import LlamaConfig, LlamaForCausalLM

PROMPT, ANSWER = 128, 256


def main(seconds: int) -> None:
    # Several processes make their imports side by side. Each goes on when its stdin is closed.
    print("imported", flush=True)
    sys.stdin.read()

    torch.manual_seed(0)
    config = LlamaConfig(
        hidden_size=1024, intermediate_size=2816, num_hidden_layers=12, num_attention_heads=16
    )
    with torch.device("cuda"):
        model = LlamaForCausalLM(config).half().eval()
    start = time.perf_counter()
    prompt = torch.randint(config.vocab_size, (1, PROMPT)).cuda()
    options = {"min_new_tokens": ANSWER, "max_new_tokens": ANSWER, "do_sample": False, "pad_token_id": 0}
    tokens = 0
    while (left := start + seconds - time.perf_counter()) > 0:
        tokens += model.generate(prompt, max_time=left, **options).shape[1] - PROMPT
    record_bytes = settle()
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": tokens, "record_bytes": record_bytes}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
