channels: [search, social]
