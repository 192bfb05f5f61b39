"""Users' own data: logs, usage, places and harvests."""
