"""The semi-supervised recursive autoencoder of Socher et al. (2011), a baseline in the paper's Table 1."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize
from torch.nn.utils.rnn import pad_sequence

DIMENSIONS = 50
LONGEST = 24
EPOCHS = 6
BATCH = 64
RECONSTRUCTION = 0.2  # the reconstruction error's share of the loss; the labels have the rest


class RecursiveAutoencoder(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(words, DIMENSIONS)
        nn.init.normal_(self.embed.weight, std=0.05)
        self.encode = nn.Linear(2 * DIMENSIONS, DIMENSIONS)
        self.decode = nn.Linear(DIMENSIONS, 2 * DIMENSIONS)
        self.classify = nn.Linear(DIMENSIONS, 1)

    def forward(self, texts: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Build each text's tree by merging the neighbours that reconstruct best.

        Returns the nodes (texts by nodes by dimensions), which of them exist, and the mean error.
        """
        lengths = torch.tensor([len(text) for text in texts])
        level = self.embed(pad_sequence(texts, batch_first=True))
        sizes = torch.ones(level.shape[:2])
        rows = torch.arange(len(texts))
        nodes, present, error = [level], [torch.arange(level.shape[1]) < lengths[:, None]], torch.zeros(())
        while (gaps := level.shape[1] - 1) > 0:
            pairs = torch.cat([level[:, :-1], level[:, 1:]], dim=2)
            parents = normalize(torch.tanh(self.encode(pairs)), dim=2)
            misses = (self.decode(parents) - pairs).square().unflatten(2, (2, -1)).sum(3)
            weights = torch.stack([sizes[:, :-1], sizes[:, 1:]], dim=2)
            errors = (misses * weights).sum(2) / weights.sum(2)
            places = torch.arange(gaps)
            best = errors.masked_fill(places >= lengths[:, None] - 1, torch.inf).argmin(1)
            error = error + (errors[rows, best] * (lengths > 1)).sum()
            nodes.append(parents[rows, best][:, None])
            present.append((lengths > 1)[:, None])
            before, merged = places < best[:, None], places == best[:, None]
            level = torch.where(
                merged[..., None], parents, level[:, :-1].where(before[..., None], level[:, 1:])
            )
            sizes = torch.where(merged, weights.sum(2), sizes[:, :-1].where(before, sizes[:, 1:]))
            lengths = lengths - 1
        exists = torch.cat(present, dim=1)
        return torch.cat(nodes, dim=1), exists, error / exists.sum()


def features(train: list[list[str]], labels: list[int], texts: list[list[str]], seed: int) -> Tensor:
    """The mean node of each of `texts`, from an autoencoder trained on `train`."""
    torch.manual_seed(seed)
    numbers = {word: n for n, word in enumerate(dict.fromkeys(word for text in train for word in text), 1)}

    def encoded(texts: list[list[str]]) -> list[Tensor]:
        return [torch.tensor([numbers.get(word, 0) for word in text[:LONGEST]] or [0]) for text in texts]

    model, examples, truth = (
        RecursiveAutoencoder(len(numbers) + 1),
        encoded(train),
        torch.tensor(labels).float(),
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=0.005, weight_decay=1e-5)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(examples)).split(BATCH):
            nodes, exists, error = model([examples[n] for n in batch])
            logits, targets = model.classify(nodes)[..., 0], truth[batch, None].expand(exists.shape)
            misfit = binary_cross_entropy_with_logits(logits[exists], targets[exists])
            optimiser.zero_grad()
            (RECONSTRUCTION * error + (1 - RECONSTRUCTION) * misfit).backward()
            optimiser.step()
    with torch.no_grad():
        nodes, exists, _ = model(encoded(texts))
    return (nodes * exists[..., None]).sum(1) / exists.sum(1, keepdim=True)
