"""A synthetic corner of Japan: places, posts about them, Wikipedia pages and tiny encoders."""

import json
import random
from xml.sax.saxutils import escape, quoteattr

PLACES = """name,kind,prefecture,lat,lon,size
成田,airport,千葉県,35.772,140.393,90000
成田,village,福島県,37.28,140.35,30000
蔵王,mountain,宮城県;山形県,38.136,140.449,90000
府中,city,東京都,35.669,139.478,260000
府中,city,広島県,34.568,133.236,40000
鞆の浦,port,広島県,34.383,133.383,
京都,city,京都府,35.011,135.768,1400000
大津,city,滋賀県,35.018,135.855,340000
雪見の滝,landmark,北海道,43.1,141.4,
紅葉の湯,landmark,大分県,33.28,131.49,
ユニバーサル・スタジオ,landmark,大阪府,34.665,135.432,
Gaslight Pier,landmark,,41.89,-87.6,
"""
PAGES = {
    "成田国際空港": "{{Otheruses|東京都の空港}}{{空港|座標={{ウィキ座標2段度分秒|35|45|0|N|140|23|15|E}}}}"
    "'''成田国際空港'''は[[千葉県]][[成田市]]にある。東京都から遠い。",
    "成田空港": "#成田国際空港",
    "新東京空港": "#成田空港",
    "成田市": "成田市は千葉県の市。[[成田国際空港]]がある。",
    "蔵王連峰": "[[ファイル:a.jpg|thumb|[[福島県]]から]]蔵王連峰は[[宮城県]]と山形県の境にある。秋田県にはない。",
    "府中の森": "東京都府中市の森。",
    "リヨン": "{{Coord|45.76|4.84|display=title}}リヨンは都市。神奈川県に姉妹都市がある。",
    "架空太郎": "架空太郎は画家。新潟県出身。",
    "数学": "[[数]]の学問。<!-- [[成田市|成田]] 千葉県 -->",
    "旅行記": "[[成田国際空港|成田]]" * 100
    + "[[成田空港#歴史|成田]]" * 30
    + "[[新東京空港|成田]]" * 20
    + "[[成田国際空港]]" * 45
    + "[[成田国際空港|あの空港]][[成田国際空港|あの空港]][[新東京空港]][[成田国際空港|国際]]"
    + "[[成田市|成田]]" * 3
    + "[[蔵王連峰|蔵王]]",
    "Wikipedia:案内": "[[成田市|成田]]は千葉県。",
}
SIGHTS = {
    "蔵王": "宮城県",
    "鞆の浦": "広島県",
    "雪見の滝": "北海道",
    "紅葉の湯": "大分県",
    "ユニバーサル・スタジオ": "大阪府",
}
PHRASES = "{}に着いた", "今日は{}です", "{}で写真を撮った", "これから{}へ行く"
LETTERS = sorted(set("".join([*SIGHTS, *SIGHTS.values(), *PHRASES, "成田千葉山形東京都雪だとからa0123456789[]SEP"])))
TINY = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32, "num_hidden_layers": 3}


def bert_settings(folder, **entities):
    """A tiny encoder starts at random, so it needs larger steps than a pretrained one."""
    encoder = {"name": folder, "learning_rate": 0.01, "layer_rates": [0.002] * 2, "epochs": 20, "batch_size": 16}
    return {"encoder": encoder, "entities": {"finder": "dictionary", **entities}}


def sightseeing(count, sights=SIGHTS, seed=0):
    draw = random.Random(seed)
    chosen = (draw.choice(list(sights)) for _ in range(count))
    return [
        {"id": str(number), "text": f"{draw.choice(PHRASES).format(sight)}{number}", "region": sights[sight]}
        for number, sight in enumerate(chosen)
    ]


def save_tiny_bert(folder, is_slow=False):
    """Either tokenizer makes one token of each letter."""
    import torch
    from transformers import BertConfig, BertJapaneseTokenizer, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
    folder.mkdir(parents=True)
    (folder / "vocab.txt").write_text("\n".join(words), encoding="utf-8")
    if is_slow:
        mecab = {"word_tokenizer_type": "mecab", "mecab_kwargs": {"mecab_dic": "unidic_lite"}}
        tokenizer = BertJapaneseTokenizer(str(folder / "vocab.txt"), **mecab)
    else:
        numbers = {word: number for number, word in enumerate(words)}
        tokenizer = BertTokenizer(vocab=numbers, do_lower_case=False, strip_accents=False)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(words), initializer_range=0.2, **TINY)).save_pretrained(folder)
    return folder


def as_xml(pages):
    """`pages` maps a title to its wikitext, or to `#target` for a redirect."""

    def page(title, text):
        redirect = f"<redirect title={quoteattr(text[1:])} />" if text.startswith("#") else ""
        head = f"<title>{escape(title)}</title><ns>{4 if title.startswith('Wikipedia:') else 0}</ns>{redirect}"
        return f"<page>{head}<revision><text>{escape(text)}</text></revision></page>\n"

    body = "".join(page(*entry) for entry in pages.items())
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">\n{body}</mediawiki>\n'.encode()


def as_cirrus(pages, with_redirect_records=False):
    def end_of(title):
        return end_of(pages[title][1:]) if pages[title].startswith("#") else title

    records = []
    for title, text in pages.items():
        redirects = [{"namespace": 0, "title": own} for own in pages if own != title and end_of(own) == title]
        record = {"title": title, "namespace": 4 * title.startswith("Wikipedia:"), "source_text": text}
        if not text.startswith("#"):
            records += [{"index": {"_id": title}}, {**record, "redirect": redirects, "incoming_links": 999}]
        elif with_redirect_records:
            records += [
                {"index": {"_id": title}},
                {**record, "page_type": "redirect", "source_text": f"[[{text[1:]}]]"},
            ]
    return "".join(json.dumps(record) + "\n" for record in records).encode()
