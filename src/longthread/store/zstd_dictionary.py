"""What messages repeat, as a zstd dictionary: most are too short to compress by themselves.

Stored messages open only with these very bytes. Other phrases would need a new first byte in `packing`.
"""

_WORDS = (
    " which would should because about there their these those from with that this have will been when what where"
    " then than they were also only into other could does not the function file test error value line change"
    "\\n\\nimport from export const interface async await return self. None null undefined true false string"
    "\\n\\n    def __init__(self, \\n        if not \\n            raise \\n        else:\\n                "
)
_SHAPES = (
    '{"role":"model","parts":[{"functionCall":{"name":"","args":{}},"thoughtSignature":"',
    '{"role":"user","parts":[{"functionResponse":{"name":"","response":{"output":"',
    '{"type":"reasoning","id":"rs_","summary":[{"type":"summary_text","text":""}],"encrypted_content":"',
    '{"type":"custom_tool_call_output","type":"function_call_output","call_id":"call_","output":"',
    '{"type":"message","id":"msg_","status":"completed","role":"assistant","content":[{"type":"output_text","text":"',
    '","annotations":[]}]}{"type":"message","role":"user","content":[{"type":"input_text","text":"',
    '{"role":"assistant","content":null,"tool_calls":[{"id":"call_","type":"function","function":{"name":"',
    '","arguments":"{\\"path\\":\\""}}]}{"role":"tool","tool_call_id":"call_","content":"',
    '{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"',
    '{"role":"user","content":[{"type":"text","text":"<system-reminder>\\n</system-reminder>',
    '{"role":"assistant","content":[{"type":"text","text":""},{"type":"tool_use","id":"toolu_01","name":"Bash"',
    ',"input":{"command":"","description":"","name":"Read","input":{"file_path":"/","old_string":"","new_string":""}}]}',
    '{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_01","content":"',
    '","is_error":false,"cache_control":{"type":"ephemeral"}}]}',
)

PHRASES = "".join([_WORDS, *_SHAPES]).encode()
